"""Values as data: their types, canonical bytes and fields."""
