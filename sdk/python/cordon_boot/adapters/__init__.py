"""Changes to libraries that expect sockets, TLS, threads or the system's files."""
