"""Questions of the kind "what if", and weak spots that show without a call."""
