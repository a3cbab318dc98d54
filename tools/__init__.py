"""Programs for developing scenecall. They are not part of the package."""
