cimport foretick.world.native as native
