"""What a model needs to know to use the robot tools."""

ROBOT_BRIEFING = (
    "You control an arm whose parallel gripper points down. Metres and degrees, from the arm's base: x forward, "
    "y left, z up; the table is z=0. move_to takes the tool point, between the fingertips, in a straight line "
    "and does not avoid objects: travel at z=0.18. The fingers open to 0.08. detect gives each object's centre, "
    "size and the yaw_deg to grasp it at; the arm hides things unless it is near [0.3,0,0.4].\n"
    "Grasp: open, move above the object with its yaw_deg, descend to its centre, close, check that `holding` "
    "is true, rise. Lifted means held at z=0.18.\n"
    "Place: move above the bin, descend to z=0.07, open, rise.\n"
    "`reached: false` means that something blocked the arm: rise and detect again. Call check_task before you answer."
)
