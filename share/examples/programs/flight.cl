// How far a ball flies through air, if it is thrown at 30 m/s. For mgl-sweep.
kernel void flight(float angle, float drag, global float* metres) {
  float2 at = 0, speed = 30 * (float2)(cospi(angle / 180), sinpi(angle / 180));
  while (at.y >= 0) {
    speed -= 0.001f * (drag * length(speed) * speed + (float2)(0, 9.81f));
    at += 0.001f * speed;
  }
  *metres = rint(at.x * 10) / 10;
}
