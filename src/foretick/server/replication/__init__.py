"""What each client is sent: interest, priority under a byte budget, and congestion control."""
