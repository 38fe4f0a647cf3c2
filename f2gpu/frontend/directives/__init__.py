"""OpenACC and OpenMP target: parsing, checking and lowering."""
