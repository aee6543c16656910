"""Association rules from frequent itemsets."""
