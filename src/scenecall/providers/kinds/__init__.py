"""One file for each kind of provider. The file's name is the `kind` in a config."""

import importlib
import pkgutil

from scenecall.providers.profile import Profile

PROFILES: dict[str, Profile] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").PROFILE
    for module in pkgutil.iter_modules(__path__)
}
