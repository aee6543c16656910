"""Closed, maximal and frequent itemsets, unranked."""

from dataclasses import dataclass

from spark_mining.data.query import Goal


@dataclass(kw_only=True)
class Itemsets(Goal):
    objective = "spark_mining.miners.itemsets.objective:ItemsetsObjective"
    is_ranked = False
    default_support = 0.01


class Closed(Itemsets):
    name = "closed"


class Maximal(Itemsets):
    name = "maximal"


class Frequent(Itemsets):
    name = "frequent"
