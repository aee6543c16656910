"""The ways in which columns can hold baskets, each as a function of an Arrow table."""
