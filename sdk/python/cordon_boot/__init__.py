"""The component around the author's code. It runs in the guest: in the build, then for each call."""
