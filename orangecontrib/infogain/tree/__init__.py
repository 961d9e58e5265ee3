"""Decision trees as an Orange learner and model, with their rules, manual edits and exports."""
