"""Whether a valid result holds what the model meant: the shares that are right, unanswered and silently wrong."""
