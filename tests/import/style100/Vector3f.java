package org.joml;

/** Stands in for JOML's vector. */
public class Vector3f implements Vector3fc {
  public float x;
  public float y;
  public float z;

  public Vector3f() {}

  /** From its parts. */
  public Vector3f(float x, float y, float z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }

  @Override
  public float x() {
    return x;
  }

  @Override
  public float y() {
    return y;
  }

  @Override
  public float z() {
    return z;
  }
}
