"""The file systems of a classic Spark session, as a `staging.Store`."""

from typing import Any

from py4j.protocol import Py4JJavaError

from spark_mining.model.errors import MiningError


class HadoopStore:
    def __init__(self, spark: Any) -> None:
        self._path = spark._jvm.org.apache.hadoop.fs.Path
        # The session's own settings, which may hold credentials that the context lacks.
        self._settings = spark._jsparkSession.sessionState().newHadoopConf()

    def _call(self, method: str, path: str, *arguments: Any) -> Any:
        place = self._path(path)
        try:
            return getattr(place.getFileSystem(self._settings), method)(place, *arguments)
        except Py4JJavaError as error:
            cause = str(error.java_exception.getMessage()).partition("\n")[0].rstrip(".")
            raise MiningError(f"Spark cannot use {path}: {cause}. Check the URI and your access.") from error

    def resolve(self, path: str) -> str:
        return self._call("makeQualified", path).toString()

    def exists(self, path: str) -> bool:
        return self._call("exists", path)

    def is_folder(self, path: str) -> bool:
        return self._call("isDirectory", path)

    def names(self, folder: str) -> list[str]:
        entries = self._call("listStatus", folder) if self.is_folder(folder) else []
        return sorted(entry.getPath().getName() for entry in entries)

    def touch(self, path: str) -> None:
        self._call("create", path).close()

    def settle(self, new: str, target: str) -> None:
        if self.is_folder(target):
            self._call("setPermission", new, self._call("getFileStatus", target).getPermission())

    def rename(self, source: str, target: str) -> None:
        # Hadoop would move the source into a folder that exists, and reports failure by its result.
        if self.exists(target) or not self._call("rename", source, self._path(target)):
            raise MiningError(f"{source} could not be renamed to {target}. Is another run writing there?")

    def delete(self, folder: str) -> None:
        self._call("delete", folder, True)
