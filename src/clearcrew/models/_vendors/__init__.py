"""The built-in providers that the fields of `Provider` cannot describe."""
