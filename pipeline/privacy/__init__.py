"""What keeps passengers unrecognisable in the pictures that an operator turns on."""
