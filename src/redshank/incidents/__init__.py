"""Evidence to incidents: `casefile` keeps it, `correlation` groups it, `ranking` weighs it, `telling` names it."""
