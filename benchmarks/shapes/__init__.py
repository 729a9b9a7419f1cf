"""The areas of the benchmark of sizes and shapes. Each has a `run_benchmarks()`."""
