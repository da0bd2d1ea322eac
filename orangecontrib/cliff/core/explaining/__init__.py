"""Why a model predicts what it does, and which labels are probably wrong."""
