"""Events wait here, on disk, until a broker accepts them."""
