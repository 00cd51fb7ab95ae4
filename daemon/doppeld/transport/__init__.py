"""How the stages talk: the messages, the sockets, and the keys that admit other hosts."""
