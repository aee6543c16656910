"""The columns that a command will write, known before it mines so that an output can be refused early."""

from collections.abc import Mapping
from typing import Any

from spark_mining.api.recommend import QUERY
from spark_mining.data import quest
from spark_mining.data.dataset import SIDES
from spark_mining.miners.dofia import Dofia
from spark_mining.miners.itemsets import Closed
from spark_mining.miners.mini import Mini
from spark_mining.miners.recommend import evaluation
from spark_mining.miners.rules.measures import MEASURES


def result_columns(command: str, options: Mapping[str, Any]) -> list[str]:
    """Without the group columns, and without those that `recommend` carries over from its queries."""
    others = {
        "rules": [*SIDES, *MEASURES.names],
        "recommend": [QUERY, *(name for name in Dofia().columns if name != "rank")],
        "evaluate": list(evaluation.COLUMNS),
        "generate": quest.SCHEMA.names,
    }
    if command == "mini":
        return list(Mini(null_model=options.get("null_model", Mini.null_model)).columns)
    return others.get(command) or list((Dofia() if command == "dofia" else Closed()).columns)
