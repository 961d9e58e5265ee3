"""What all Orange models of the add-on share: matching new data to their training columns."""
