"""What tests share. The builders use nothing of the product, so that they cannot share its mistakes."""
