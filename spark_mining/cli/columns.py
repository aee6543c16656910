"""The columns that a command will write, known before it mines so that an output can be refused early."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spark_mining.api.recommend_input import QUERY
from spark_mining.engine import quest
from spark_mining.engine.decoding import result_schema
from spark_mining.engine.recommending import evaluating
from spark_mining.engine.rules.measures import MEASURES
from spark_mining.model.rules import SIDES


def result_columns(command: str, options: Mapping[str, Any]) -> list[str]:
    """Without the group columns, and without those that `recommend` carries over from its queries."""
    others = {
        "rules": [*SIDES, *MEASURES.names],
        "recommend": [QUERY, *(name for name in _of_miner("dofia") if name != "rank")],
        "evaluate": list(evaluating.COLUMNS),
        "generate": quest.SCHEMA.names,
    }
    by_margins = command == "mini" and options.get("null_model") != "paper"
    return others.get(command) or _of_miner(command) + ["lift", "also"] * by_margins


def _of_miner(miner: str) -> list[str]:
    return result_schema(miner, pa.null()).names
