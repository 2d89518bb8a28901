"""What every package needs: errors, validated settings, and compilation."""
