"""Closed, maximal and frequent itemsets, unranked."""

from dataclasses import dataclass

from spark_mining.data.query import Goal


@dataclass(kw_only=True)
class Itemsets(Goal):
    objective = "spark_mining.miners.itemsets.objective:ItemsetsObjective"
    is_ranked = False
    default_support = 0.01
    threshold_help = "The default --min-support is 0.01."
    caption = "The itemsets that most baskets hold, and how many itemsets there are of each size."
    leading_columns = (("count", "descending"),)


class Closed(Itemsets):
    name = "closed"
    summary = "Frequent itemsets with no superset of the same count."
    noun = "closed itemset"
    question = "Which sets of items are common? A set is left out if a larger one is in the same baskets."


class Maximal(Itemsets):
    name = "maximal"
    summary = "Frequent itemsets with no frequent superset."
    noun = "maximal itemset"
    question = "Which are the largest common sets of items? Adding any item to one would make it too rare."


class Frequent(Itemsets):
    name = "frequent"
    summary = "Every itemset that reaches the threshold."
    noun = "frequent itemset"
    question = "Which sets of items are common? Every set that reaches the threshold counts."
