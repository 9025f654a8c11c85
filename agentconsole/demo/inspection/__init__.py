"""A suspected defect stops the belt until an inspector has looked."""
