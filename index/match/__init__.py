"""From a query's atoms to the name of a song."""
