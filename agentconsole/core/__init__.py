"""What every Django layer of the console stands on."""
