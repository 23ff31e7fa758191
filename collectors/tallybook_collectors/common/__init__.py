"""Small pieces that several sources share."""
