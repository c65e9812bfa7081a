"""Results as people and other tools want them. Text from traffic is escaped here, for each kind of output."""
