"""Each algorithm in plain Python, short enough for one sitting."""
