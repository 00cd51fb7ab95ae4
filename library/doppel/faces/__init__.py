"""From a photo to a measured face: finding it, its mesh, pose, alignment and quality."""
