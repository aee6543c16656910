"""The kernels as plain Python, where NumPy checks every index. `.ci/run` runs many more tests that way."""

import os
import subprocess
import sys

CODE = """
import pyarrow as pa, spark_mining as sm
baskets = [list(range(7)), [0, 1, 2, 6], [3, 4]]
print(pa.array(sm.frequent(baskets, min_count=1).transform(baskets)["pattern_ids"]).to_pylist())
for data in (baskets, [["tea"], ["tea"], []]):
    print(sm.mini(data, min_count=1, significance=None, k=2).to_arrow()["items"].to_pylist())
"""


def test_plain_python_gives_what_compiled_code_does(capsys):
    exec(CODE, {})
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", CODE], env=environment, capture_output=True, text=True)
    assert done.stdout == capsys.readouterr().out, done.stderr
    assert done.stdout.startswith(f"[{list(range(127))}, ")
