"""What `import kit` offers, and all that the command line and the service call."""

from kit.api.site import Site
from kit.errors.catalogue import Code
from kit.errors.exception import KitError

open = Site

__all__ = ["Code", "KitError", "Site", "open"]
