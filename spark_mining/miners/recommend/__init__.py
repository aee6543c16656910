"""DOFIA's application: the best itemset within each of many offers, and its leave-one-out evaluation."""
