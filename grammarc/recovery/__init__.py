"""What the writer of an invalid text meant: its final answer, read under the error productions of the spec."""
