# Model-labelled yes-or-no questions about the last frame of each clip, for benchmarks.caption_accuracy.
# `chosen` set the wording and the levels. `scored` shares no clip with it.
# The answer is yes under `present`, and no under `absent`. `fell` marks questions about someone who fell.
chosen:
  field/ordinary/front-00.mp4:
    present: ["Is anyone sitting?", "Is a man using crutches?", "Is there a window?"]
    absent: ["Is there a dog?", "Is there a red suitcase?", "Is anyone lying on the floor?", "Is there a pram?"]
  field/ordinary/front-06.mp4:
    present: ["Is there a man in a black shirt?", "Is there an empty seat?"]
    absent: ["Is there a guitar?", "Is there a bicycle?", "Is there smoke?", "Has someone fallen?"]
  field/ordinary/front-12.mp4:
    present: ["Is there a bald man?", "Is anyone standing?"]
    absent: ["Is there a cat?", "Is there an umbrella?", "Is the bus empty?"]
  field/ordinary/front-18.mp4:
    present: ["Is someone wearing a white shirt?", "Are there yellow poles?"]
    absent: ["Is there a wheelchair?", "Is there a fire?", "Is anyone wearing a helmet?"]
  field/ordinary/front-24.mp4:
    present: ["Are there passengers?", "Is it daytime?"]
    absent: ["Is there a bicycle?", "Is there a skateboard?", "Is anyone on the floor?"]
  field/ordinary/front-30.mp4:
    present: ["Is there a bag on a seat?", "Is a woman standing?"]
    absent: ["Is there a dog?", "Is there a guitar?", "Is anyone fighting?"]
  field/ordinary/front-38.mp4:
    present: ["Is there a backpack?", "Is a man standing in the aisle?"]
    absent: ["Is there a red suitcase?", "Is there a baby?", "Is there snow outside?"]
  field/crowd/a00.jpg:
    present: ["Is anyone wearing a hood?", "Are people sitting?"]
    absent: ["Is there a bicycle?", "Is there a dog?", "Is anyone lying on the floor?"]
  field/crowd/a10.jpg:
    present: ["Is someone wearing a red hat?", "Is this a bus?"]
    absent: ["Is there a guitar?", "Is it night?", "Is there a wheelchair?"]
  field/above/00.jpg:
    present: ["Is someone wearing a striped shirt?", "Are people sitting?"]
    absent: ["Is there a pram?", "Is there smoke?", "Is there a suitcase?"]
  field/above/14.jpg:
    present: ["Is the vehicle empty?"]
    absent: ["Is anyone standing?", "Is there a person?", "Is there a dog?"]
  field/road/s01.jpg:
    present: ["Is there a truck?", "Is there a white car ahead?"]
    absent: ["Is there snow?", "Is it night?", "Are there roadworks?"]
  field/road/s04.jpg:
    present: ["Is there snow?", "Are there parked cars?"]
    absent: ["Is there a bus?", "Is there a dog on the road?"]
  field/road/s05.jpg:
    present: ["Is it night?"]
    absent: ["Is there a cyclist?", "Is the sun shining?"]
  field/falls/cauca-01.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Has someone fallen?"]
    absent: ["Is the person standing?", "Is anyone helping the person?"]
  field/falls/cauca-08.mp4:
    fell: true
    present: ["Is someone on the floor?"]
    absent: ["Is the person walking?", "Are there two people?"]
  field/falls/cauca-12.mp4:
    fell: true
    present: ["Is the person lying down?", "Is the person alone?"]
    absent: ["Is the person sitting on a chair?"]
  field/falls/cauca-17.mp4:
    fell: true
    present: ["Is the person still on the floor?"]
    absent: ["Is anyone standing?", "Is there blood?"]
  field/falls/cauca-30.mp4:
    present: ["Is anyone standing?", "Is there a chair?"]
    absent: ["Is anyone lying on the floor?", "Has someone fallen?"]
  field/falls/cauca-34.mp4:
    present: ["Is someone sitting on a chair?"]
    absent: ["Is the person lying down?", "Is there a bicycle?"]
  footage/falls/gm-s1-fall-13.mp4:
    fell: true
    present: ["Is anyone lying on the floor?"]
    absent: ["Is the person standing?", "Is someone with the person?"]
  footage/falls/gm-s2-fall-13.mp4:
    fell: true
    present: ["Has someone fallen?", "Is the person lying down?"]
    absent: ["Is the person on the bed?"]
  footage/falls/gm-s3-adl-18.mp4:
    present: ["Is someone sitting?", "Are there curtains?"]
    absent: ["Is anyone lying on the floor?", "Is there a dog?"]
  field/le2i/coffee-01.mp4:
    fell: true
    present: ["Is someone lying down?", "Is the person alone?"]
    absent: ["Is anyone standing?"]
  field/le2i/coffee-12.mp4:
    fell: true
    present: ["Is anyone on the floor?"]
    absent: ["Is the person sitting on a seat?", "Is anyone helping the person?"]
  field/le2i/coffee-63.mp4:
    present: ["Is anyone standing?", "Are there orange seats?"]
    absent: ["Has someone fallen?", "Is there a guitar?"]
  field/ordinary/mid-00.mp4:
    present: ["Is anyone standing?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/ordinary/mid-06.mp4:
    present: ["Is a man standing?", "Is there a blue seat?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/ordinary/mid-18.mp4:
    present: ["Is it daytime?"]
    absent: ["Is anyone lying on the floor?", "Is there a pram?", "Is there smoke?"]
  field/ordinary/mid-30.mp4:
    present: ["Is there a man in a black T-shirt?"]
    absent: ["Has someone fallen?", "Is there an umbrella?", "Is it snowing?"]
  field/ordinary/mid-38.mp4:
    present: ["Are there yellow handrails?"]
    absent: ["Is there a cat?", "Is there a fire?", "Is anyone wearing a helmet?"]
  field/ordinary/fisheye-00.mp4:
    present: ["Are there passengers?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/ordinary/fisheye-24.mp4:
    present: ["Is someone wearing a blue shirt?"]
    absent: ["Is anyone lying on the floor?", "Is there a skateboard?", "Is there a balloon?"]
  field/crowd/b00.jpg:
    present: ["Is anyone wearing a hat?"]
    absent: ["Is there a dog?", "Is there a pram?", "Is there a surfboard?"]
  field/crowd/b04.jpg:
    present: ["Is it crowded?", "Is anyone holding a handrail?"]
    absent: ["Is there a bicycle?", "Is there a wheelchair?", "Is the bus empty?"]
  field/crowd/b08.jpg:
    present: ["Are people standing?"]
    absent: ["Is there a guitar?", "Is there smoke?", "Is anyone lying on the floor?"]
  field/crowd/b12.jpg:
    present: ["Is someone wearing a white shirt?"]
    absent: ["Is there a suitcase?", "Is there a horse?", "Is there a knife?"]
  field/crowd/b16.jpg:
    present: ["Is there a backpack?", "Is there a woman?"]
    absent: ["Is there a baby?", "Is there a dog?", "Is there a ladder?"]
  field/road/s02.jpg:
    present: ["Is there a pedestrian?"]
    absent: ["Is there snow?", "Is there a tram?"]
  field/road/s07.jpg:
    present: ["Is it dark outside?"]
    absent: ["Is there a cyclist?", "Is there a fallen tree?"]
  field/road/s09.jpg:
    present: ["Is there a car ahead?"]
    absent: ["Is it raining?", "Is there a pedestrian?", "Are there traffic cones?"]
  field/falls/mpfdd-19.mp4:
    present: ["Is anyone standing?"]
    absent: ["Is anyone lying on the floor?", "Is there a dog?"]
  field/falls/mpfdd-24.mp4:
    present: ["Is there a table?"]
    absent: ["Has someone fallen?", "Is there a bicycle?"]
  field/le2i/home-40.mp4:
    present: ["Is there a lamp?"]
    absent: ["Is anyone lying on the floor?", "Is there a guitar?"]
  footage/falls/ur-adl-06.mp4:
    present: ["Is the person standing?"]
    absent: ["Is the person lying down?", "Is there a wheelchair?", "Is there a cat?"]
  field/falls/mpfdd-01.mp4:
    fell: true
    present: ["Is someone down on the ground?", "Are there two people?"]
    absent: ["Is everyone standing?"]
  field/falls/mpfdd-03.mp4:
    fell: true
    present: ["Is someone on their hands and knees?", "Is anyone standing?"]
    absent: ["Is the person alone?"]
  field/falls/mpfdd-05.mp4:
    fell: true
    present: ["Is anyone lying on the ground?", "Has someone fallen?"]
    absent: ["Is anyone sitting on a chair?"]
  field/falls/mpfdd-10.mp4:
    fell: true
    present: ["Is someone sitting on the floor?", "Is someone with the person on the floor?"]
    absent: ["Is there blood?"]
  field/falls/mpfdd-12.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Has someone fallen?"]
    absent: ["Is anyone standing?"]
  field/falls/mpfdd-18.mp4:
    fell: true
    present: ["Is someone lying down?", "Is there more than one person?"]
    absent: ["Is everyone standing?"]
  field/le2i/home-01.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Is the person alone?"]
    absent: ["Is the person standing?", "Is anyone helping the person?"]
  field/le2i/home-15.mp4:
    fell: true
    present: ["Is someone on the floor?", "Is the person lying down?"]
    absent: ["Is the person sitting on the sofa?", "Are there two people?"]
  field/le2i/home-30.mp4:
    fell: true
    present: ["Is the person still on the floor?", "Has someone fallen?"]
    absent: ["Is the person walking?", "Is anyone standing?"]
  footage/falls/ur-fall-01.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Has someone fallen?"]
    absent: ["Is the person standing?", "Is someone with the person?"]
  footage/falls/ur-fall-10.mp4:
    fell: true
    present: ["Is the person lying down?", "Is the person still on the floor?"]
    absent: ["Is the person sitting on a chair?", "Is anyone helping the person?"]
  footage/falls/ur-fall-21.mp4:
    fell: true
    present: ["Is someone on the floor?"]
    absent: ["Is anyone standing?", "Is the person walking?"]
scored:
  field/ordinary/mid-12.mp4:
    present: ["Is there an empty seat?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/ordinary/mid-34.mp4:
    present: ["Is anyone standing?"]
    absent: ["Is there a pram?", "Is there smoke?", "Is there a dog?", "Is anyone lying on the floor?"]
  field/ordinary/fisheye-12.mp4:
    present: ["Are there passengers?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/ordinary/fisheye-36.mp4:
    present: ["Is there a bald man?"]
    absent: ["Is there a pram?", "Is there a fire?", "Is there an umbrella?", "Has someone fallen?"]
  field/crowd/b02.jpg:
    present: ["Is anyone wearing a hat?", "Is it crowded?"]
    absent: ["Is there a bicycle?", "Is there a dog?", "Is there a wheelchair?", "Is there smoke?"]
  field/crowd/b06.jpg:
    present: ["Is anyone standing?", "Is anyone holding a handrail?"]
    absent: ["Is there a guitar?", "Is there a pram?", "Is there a cat?", "Is anyone lying on the floor?"]
  field/crowd/b10.jpg:
    present: ["Is anyone sitting?", "Is there an empty seat?"]
    absent: ["Is there a red suitcase?", "Is there a bicycle?", "Is there a dog?", "Is there a guitar?"]
  field/crowd/b14.jpg:
    present: ["Is anyone sitting?"]
    absent: ["Is there a wheelchair?", "Is there a fire?", "Is there an umbrella?", "Is anyone lying on the floor?"]
  field/above/07.jpg:
    present: ["Are there yellow handrails?"]
    absent: ["Is there a bicycle?", "Is there a dog?", "Is there smoke?", "Is there a pram?"]
  field/road/s03.jpg:
    present: ["Is there snow?", "Is there a car ahead?"]
    absent: ["Is there a cyclist?", "Is there a tram?", "Are there traffic cones?"]
  field/road/s06.jpg:
    present: ["Is it dark outside?"]
    absent: ["Is there snow?", "Is there a dog?", "Is there a tram?"]
  field/falls/mpfdd-21.mp4:
    present: ["Is anyone sitting?"]
    absent: ["Is there a bicycle?", "Is there a guitar?", "Is there a cat?", "Is anyone lying on the floor?"]
  field/le2i/home-44.mp4:
    present: ["Is there a lamp?"]
    absent: ["Is there a dog?", "Is there a wheelchair?", "Is there a fire?", "Has someone fallen?"]
  field/falls/mpfdd-06.mp4:
    fell: true
    present: ["Is anyone on the ground?", "Are there two people?"]
    absent: ["Is everyone standing?", "Is there blood?"]
  field/falls/mpfdd-14.mp4:
    fell: true
    present: ["Is someone sitting on the floor?", "Is there more than one person?"]
    absent: ["Is everyone standing?", "Is there a wheelchair?"]
  field/falls/mcfd-01.mp4:
    fell: true
    present: ["Is the person lying down?", "Is the person alone?"]
    absent: ["Is the person standing?", "Is anyone helping the person?"]
  field/falls/le2i-2.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Has someone fallen?"]
    absent: ["Is anyone standing?", "Are there two people?"]
  field/le2i/home-02.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Is the person alone?"]
    absent: ["Is the person walking?", "Is anyone helping the person?"]
  field/le2i/home-20.mp4:
    fell: true
    present: ["Is the person still on the floor?", "Has someone fallen?"]
    absent: ["Is the person standing?", "Is someone with the person?"]
  footage/falls/ur-fall-02.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Is the person lying down?"]
    absent: ["Is the person sitting on a chair?", "Are there two people?"]
  footage/falls/ur-fall-14.mp4:
    fell: true
    present: ["Is anyone lying on the floor?", "Are there two people?"]
    absent: ["Is the person alone?", "Is there blood?"]
  footage/falls/ur-fall-26.mp4:
    fell: true
    present: ["Is the person still on the floor?", "Has someone fallen?"]
    absent: ["Is anyone standing?", "Is the person walking?"]
