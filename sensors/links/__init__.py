"""What happens to messages between the sensors and the fusion centre."""
