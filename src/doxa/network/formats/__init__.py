"""One module for each kind of network file. Each turns text into an `EdgeList`."""
