"""The peers, each used in its fastest way. They run in a process of their own."""
