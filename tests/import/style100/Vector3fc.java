package org.joml;

/** Stands in for JOML's read-only vector. */
public interface Vector3fc {
  float x();

  float y();

  float z();
}
