from tests.formats.conftest import refusal, shared, write

__all__ = ["refusal", "shared", "write"]
