"""Plans and kernels. Arrays in, arrays out: nothing here knows a name."""
