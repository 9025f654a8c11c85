"""What holds calls back, or lets them through, beside the policy's own verdict."""
