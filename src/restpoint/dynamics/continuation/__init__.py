"""Rest points as parameters move: branches and their events, and maps over two parameters."""
