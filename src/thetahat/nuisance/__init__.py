"""Models from which nuisance parameters are removed, by the mean or the median under their prior."""
