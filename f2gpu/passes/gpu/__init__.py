"""From parallel loops to what each thread of a GPU runs."""
