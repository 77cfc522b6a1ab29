"""Verify, normalize, store and search SBOMs and scan reports, offline.

Start with `kit.open`. The types of what comes back are in `kit.api.types`.
"""

__version__ = "0.2.0"

TYPE_CHECKING = False  # A kit checks its files before it imports anything, so the API is loaded when first used.
if TYPE_CHECKING:
    from kit.api.functions import build, bundle_replay, bundle_show, explain, open
    from kit.api.site import Code, KitError, Site
    from kit.api.trust import trust_add, trust_init, trust_list, trust_renew, trust_revoke, trust_rotate

__all__ = [
    "Code",
    "KitError",
    "Site",
    "build",
    "bundle_replay",
    "bundle_show",
    "explain",
    "open",
    "trust_add",
    "trust_init",
    "trust_list",
    "trust_renew",
    "trust_revoke",
    "trust_rotate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__} has no attribute {name}")
        from importlib import import_module

        module = "site" if name[0].isupper() else "trust" if name.startswith("trust_") else "functions"
        return getattr(import_module(f"kit.api.{module}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
