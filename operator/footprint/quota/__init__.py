"""ResourceQuotas: what they count, and how many pods and objects they let in."""
